from django.contrib.auth.models import User
from django.core.wsgi import get_wsgi_application
from django.test import TestCase
from rest_framework.authtoken.models import Token

from mcp_wsgi.testing import Client

from . import smallest
from .models import Ticket


class HelpdeskTests(TestCase):
    def mcp(self, username: str) -> Client:
        token = Token.objects.create(user=User.objects.create_user(username))
        return Client(get_wsgi_application(), token=token.key, answer=lambda question: True)

    def test_a_ticket_is_its_owners_alone(self) -> None:
        ann, bob = self.mcp("ann"), self.mcp("bob")
        id = ann.call_tool("ticket_create", title="No coffee").structured["id"]
        self.assertTrue(bob.call_tool("ticket_destroy", id=id).is_error)
        self.assertEqual(ann.call_tool("ticket_close", id=id).structured["status"], "closed")
        self.assertEqual(ann.call_tool("ticket_close", id=id).text, "It is closed already.")
        self.assertEqual(ann.call_tool("ticket_destroy", id=id).text, "Done.")
        self.assertFalse(Ticket.objects.exists())

    def test_a_client_that_cannot_ask_gets_the_approval_page(self) -> None:
        ann = User.objects.create_user("ann")
        ticket = Ticket.objects.create(owner=ann, title="No coffee")
        mcp = Client(get_wsgi_application(), token=Token.objects.create(user=ann).key)
        self.client.force_login(ann)
        mcp.approve(mcp.call_tool("ticket_destroy", id=ticket.pk), self.client)
        self.assertEqual(mcp.call_tool("ticket_destroy", id=ticket.pk).text, "Done.")

    def test_the_smallest_set_up_only_reads(self) -> None:
        token = Token.objects.create(user=User.objects.create_user("ann"))
        tools = Client(smallest.endpoint, token=token.key).list_tools()
        self.assertEqual([tool["name"] for tool in tools], ["ticket_list", "ticket_retrieve"])
