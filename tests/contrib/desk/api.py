import django_filters
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse, StreamingHttpResponse
from oauth2_provider.contrib.rest_framework import IsAuthenticatedOrTokenHasScope
from rest_framework import filters, pagination, permissions, serializers, throttling, viewsets
from rest_framework.decorators import action
from rest_framework.response import Response

from .models import Queue, Ticket


class TicketSerializer(serializers.ModelSerializer):
    owner = serializers.HiddenField(default=serializers.CurrentUserDefault())
    url = serializers.HyperlinkedIdentityField("api:ticket-detail")

    class Meta:
        model = Ticket
        fields = ["id", "url", "owner", "queue", "title", "priority", "due", "watchers"]

    def validate_title(self, title):
        if "spam" in title:
            raise serializers.ValidationError("No spam.")
        return title


class Line(serializers.Serializer):
    price = serializers.DecimalField(6, 2, min_value=0)
    queue = serializers.SlugRelatedField("slug", queryset=Queue.objects.all(), required=False)


class Invoice(serializers.Serializer):
    lines = Line(many=True, allow_empty=False)
    labels = serializers.MultipleChoiceField(choices=["a", "b"], required=False)
    notes = serializers.DictField(child=serializers.CharField(), required=False)
    scan = serializers.FileField(required=False)


class TicketFilter(django_filters.FilterSet):
    due = django_filters.DateFromToRangeFilter()
    title = django_filters.AllValuesFilter()

    class Meta:
        model = Ticket
        fields = {"priority": ["exact"], "id": ["in", "gte"], "queue": ["exact"]}


class IsOwnerOrReads(permissions.BasePermission):
    def has_object_permission(self, request, view, ticket):
        return request.method in permissions.SAFE_METHODS or ticket.owner == request.user


class Pages(pagination.PageNumberPagination):
    page_size, page_size_query_param = 2, "size"


class Cursors(pagination.CursorPagination):
    page_size, ordering = 2, "id"


class OnceADay(throttling.UserRateThrottle):
    rate = "1/day"


class TicketViewSet(viewsets.ModelViewSet):
    serializer_class, pagination_class = TicketSerializer, Pages
    permission_classes = [IsAuthenticatedOrTokenHasScope, IsOwnerOrReads]
    required_scopes = ["read"]
    filter_backends = [
        django_filters.rest_framework.DjangoFilterBackend,
        filters.SearchFilter,
        filters.OrderingFilter,
    ]
    filterset_class, search_fields, ordering_fields = TicketFilter, ["^title"], ["id", "title"]

    def get_queryset(self):
        rows = Ticket.objects.filter(is_public=True).order_by("id")
        return (
            rows.filter(owner=self.request.user) if self.request.query_params.get("mine") else rows
        )

    @action(detail=True, methods=["post"])
    def rename(self, request, pk):
        Ticket.objects.filter(pk=pk).update(title=request.data["title"])
        return Response({"title": ["Renamed, and then thought better of it."]}, status=400)

    @action(detail=True, methods=["post"], throttle_classes=[OnceADay])
    def invoice(self, request, pk):
        invoice = Invoice(data=request.data)
        invoice.is_valid(raise_exception=True)
        return Response(sum(line["price"] for line in invoice.validated_data["lines"]))

    @action(detail=False, methods=["get", "delete"], permission_classes=[permissions.IsAdminUser])
    def everything(self, request):
        return Response(list(range(300)))

    @action(detail=False)
    def who(self, request):
        seen = request.user.username, type(request.auth).__name__, request.path, request.COOKIES
        return Response(seen)

    @action(detail=False, url_path=r"export/(?P<kind>[a-z]+)")
    def export(self, request, kind):
        return {
            "csv": HttpResponse("a,b", "text/csv"),
            "json": JsonResponse({"a": 1}),
            "pdf": StreamingHttpResponse([b"%P", b"DF"], "application/pdf"),
            "huge": StreamingHttpResponse(iter(lambda: b"x" * 65536, None)),
            "moved": HttpResponseRedirect("/"),
            "gone": HttpResponse("<h1>A page of HTML</h1>", status=410),
        }[kind]


class QueueSerializer(serializers.ModelSerializer):
    class Meta:
        model, fields = Queue, ["slug"]


class Queues(viewsets.ModelViewSet):
    queryset, serializer_class, lookup_field = Queue.objects.order_by("id"), QueueSerializer, "slug"


class QueueViewSet(Queues):
    """Where tickets wait."""


class CursorViewSet(Queues):
    pagination_class = Cursors


class UnpagedViewSet(viewsets.ViewSet):
    def list(self, request, **kwargs):
        return Response([f"{self.kwargs['shelf']}{number}" for number in range(60)])
