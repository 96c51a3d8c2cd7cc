from git_agent.checks.runners.protocol import Launch, Run


def prepare(launch: Launch) -> None:
    pass


def read(launch: Launch) -> list[Run]:
    return []
