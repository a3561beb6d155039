"""The terminal. Names come from users, so nothing printed is ever read as markup."""

from rich.console import Console

console = Console(markup=False, highlight=False, emoji=False)


def say(message: str, style: str | None = None) -> None:
    """One line, never wrapped, so that paths and names can be copied and searched for."""
    console.print(message, style=style, soft_wrap=True)
