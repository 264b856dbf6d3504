"""Model grids: their file, their design, and the codes that compute them."""
