"""One block of a reservation, as GKE, Terraform and the Toolkit all name it."""

_SEPARATOR = "/reservationBlocks/"


def reservation_and_block(path: str) -> tuple[str | None, str | None]:
    reservation, _, block = path.partition(_SEPARATOR)
    return reservation or None, block or None


def with_block(reservation: str, block: str | None) -> str:
    return f"{reservation}{_SEPARATOR}{block}" if block else reservation
