def submit() -> None:
    raise NotImplementedError
