"""Nautobot: some rows, and jobs for a reader, a user with no rights, and a superuser."""

from django.contrib.contenttypes.models import ContentType
from django.core.files.uploadedfile import SimpleUploadedFile
from nautobot.dcim import models as dcim
from nautobot.extras.models import FileProxy, Role, Status
from nautobot.users.models import ObjectPermission, Token

from .samples import photo


def token_for(user):
    return Token.objects.create(user=user, write_enabled=user.username != "bo").key


def prepare(users):
    kinds = ContentType.objects.get_for_models(dcim.Device, dcim.Location, dcim.Manufacturer)
    for name, actions in ("ann", ["view", "change"]), ("bo", ["view", "add", "change", "delete"]):
        only = {"name__startswith": "a"} if name == "ann" else None
        allowed = ObjectPermission.objects.create(name=name, actions=actions, constraints=only)
        allowed.users.add(users[name])
        allowed.object_types.add(*kinds.values())
    active, role = Status.objects.get(name="Active"), Role.objects.create(name="Switch")
    kind = dcim.LocationType.objects.create(name="Site")
    for each in role, kind:
        each.content_types.add(kinds[dcim.Device])
    site = dcim.Location.objects.create(name="ams", location_type=kind, status=active)
    maker, other = (dcim.Manufacturer.objects.create(name=name) for name in ("acme", "bolt"))
    model = dcim.DeviceType.objects.create(manufacturer=maker, model="X1")
    common = {"device_type": model, "role": role, "location": site, "status": active}
    first, second = (dcim.Device.objects.create(name=name, **common) for name in ("a1", "b1"))
    by_key = {name: str(row.pk) for name, row in common.items()}
    by_name = by_key | {"status": "Active", "location": {"name": "ams"}, "role": {"name": "Switch"}}
    port = {"device": str(first.pk), "name": "eth0", "type": "1000base-t", "status": "Active"}
    attachment = {"content_type": "dcim.device", "object_id": str(first.pk), "name": "Front"}
    stored = FileProxy.objects.create(name="a.png", file=SimpleUploadedFile("a.png", photo().data))
    return [
        ("POST", "/api/dcim/devices/", by_key | {"name": "a2"}),
        ("POST", "/api/dcim/devices/", by_name | {"name": "a3"}),
        ("POST", "/api/dcim/devices/", by_key | {"name": "a4", "status": "Nothing"}),
        ("PATCH", f"/api/dcim/devices/{first.pk}/", {"serial": "1", "asset_tag": None}),
        ("PATCH", f"/api/dcim/devices/{second.pk}/", {"comments": "Spare"}),
        ("PUT", f"/api/dcim/manufacturers/{other.pk}/", {"name": "bolts"}),
        ("PATCH", "/api/dcim/devices/", [{"id": str(first.pk), "serial": "2"}]),
        ("POST", "/api/dcim/interfaces/", port),
        ("POST", f"/api/dcim/devices/{first.pk}/notes/", {"note": "Dusty"}),
        (
            "POST",
            "/api/ipam/prefixes/",
            {"prefix": "10.0.0.0/24", "status": "Active", "namespace": "Global"},
        ),
        ("POST", "/api/extras/tags/", {"name": "old", "content_types": ["dcim.device"]}),
        ("POST", "/api/extras/image-attachments/", attachment | {"image": photo()}),
        ("PATCH", f"/api/dcim/device-types/{model.pk}/", {"front_image": photo()}),
        ("GET", f"/api/extras/file-proxies/{stored.pk}/download/", None),
        ("POST", "/api/graphql/", {"query": "{devices {name}}"}),
        ("GET", "/api/dcim/devices/?limit=1&offset=1&depth=1", None),
        ("GET", "/api/dcim/devices/?name__ic=a&location=ams&sort=-name", None),
        ("GET", f"/api/dcim/devices/?id={first.pk}&id={second.pk}&q=1", None),
        ("GET", "/api/dcim/devices/?status=Nothing", None),
        ("GET", "/api/extras/statuses/?limit=0", None),
        ("GET", f"/api/dcim/devices/{first.pk}/?include=config_context", None),
        ("DELETE", f"/api/dcim/manufacturers/{maker.pk}/", None),
        ("DELETE", "/api/dcim/manufacturers/", [{"id": str(other.pk)}]),
        ("DELETE", f"/api/dcim/devices/{second.pk}/", None),
    ]
