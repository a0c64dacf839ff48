"""Who may change things through the dashboard."""

import hmac

from plumeline.core.addresses import is_loopback


def may_change_registry(listening_on: str | None, admin_secret: str, given: str) -> bool:
    """Whoever is at this machine may; beyond loopback, only with the admin secret."""
    if is_loopback(listening_on or ""):
        return True
    return bool(admin_secret) and hmac.compare_digest(given.encode(), admin_secret.encode())
