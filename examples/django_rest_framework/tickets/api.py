"""The REST API that the site already has. Nothing here knows of MCP."""

from typing import Any

from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend  # type: ignore[import-untyped]
from rest_framework import filters, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from .models import Ticket


class TicketSerializer(serializers.ModelSerializer[Ticket]):
    class Meta:  # pyright: ignore[reportIncompatibleVariableOverride]
        model = Ticket
        fields = ["id", "title", "status"]
        read_only_fields = ["status"]


class TicketViewSet(viewsets.ModelViewSet[Ticket]):
    """Users see only their own tickets."""

    serializer_class = TicketSerializer
    filter_backends = [DjangoFilterBackend, filters.SearchFilter]
    filterset_fields, search_fields = ["status"], ["title"]

    def get_queryset(self) -> QuerySet[Ticket]:
        return Ticket.objects.filter(owner=self.request.user.pk).order_by("id")

    def perform_create(self, serializer: serializers.BaseSerializer[Any]) -> None:
        serializer.save(owner=self.request.user)

    @action(detail=True, methods=["post"])
    def close(self, request: Request, pk: str) -> Response:
        """Close a ticket that has been dealt with."""
        ticket = self.get_object()
        if ticket.status == Ticket.Status.CLOSED:
            return Response({"detail": "It is closed already."}, status=409)
        ticket.status = Ticket.Status.CLOSED
        ticket.save()
        return Response(self.get_serializer(ticket).data)
