from django.contrib.auth.models import Permission, User
from django.test import TestCase

from mcp_wsgi.contrib.django import identity_for
from mcp_wsgi.testing import Client, HTTPError

from .models import Product, Token
from .tools import endpoint, server


class ShopTests(TestCase):
    def setUp(self) -> None:
        self.mug = Product.objects.create(name="Mug", price="9.00", stock=1)
        self.mcp = Client(server, identity_for(User.objects.create_superuser("root")))

    def test_listing(self) -> None:
        [row] = self.mcp.call_tool("list_products", search="mu").structured
        self.assertEqual((row["name"], row["price"]), ("Mug", "9.00"))

    def test_a_failed_call_leaves_no_write_behind(self) -> None:
        for second, told in (
            ({"id": 999, "quantity": 1}, "No such Product was found."),
            ({"id": self.mug.pk, "quantity": 500}, "stock: Ensure this value is less than"),
        ):
            deliveries = [{"id": self.mug.pk, "quantity": 5}, second]
            self.assertIn(told, self.mcp.call_tool("restock", deliveries=deliveries).text)
            self.assertEqual(Product.objects.get().stock, 1)

    def test_a_form_validates(self) -> None:
        told = self.mcp.call_tool("add_products", products=[{"name": "Mug", "price": 1}]).text
        self.assertIn("products[0].name: Product with this Name already exists.", told)

    def test_a_token_has_its_users_permissions(self) -> None:
        ann = User.objects.create_user("ann")
        ann.user_permissions.add(Permission.objects.get(codename="view_product"))
        client = Client(endpoint, token=Token.issue(ann))
        self.assertEqual([tool["name"] for tool in client.list_tools()], ["list_products"])
        User.objects.update(is_active=False)
        with self.assertLogs("mcp_wsgi"), self.assertRaisesMessage(HTTPError, "401"):
            client.list_tools()
