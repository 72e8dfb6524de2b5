"""Routes."""

from rundelta.api.routing import Route

ROUTES: list[Route] = []
