from search_cases import private_cache  # noqa: F401
