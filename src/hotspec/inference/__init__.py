"""From a log-posterior to draws or a best point. Nothing here knows astronomy."""
