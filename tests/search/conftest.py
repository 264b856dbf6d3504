from toy_grids import private_cache  # noqa: F401
