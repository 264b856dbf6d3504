"""From an emulator and a spectrum to one log-posterior."""
