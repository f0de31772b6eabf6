from decimal import Decimal
from typing import Annotated, TypedDict

from django import forms
from django.db.models import F

from mcp_wsgi import Param, Server, WSGIApp
from mcp_wsgi.contrib.django import has_perms, identity_for, install

from .models import Product, Token

server = Server("shop", "1.0.0", instructions="Look up and restock the catalogue.")
install(server)


class Row(TypedDict):
    id: int
    name: str
    price: Decimal
    stock: int


class Delivery(TypedDict):
    id: int
    quantity: Annotated[int, Param(minimum=1, maximum=1000)]


@server.tool(scopes=["shop.view_product"], read_only=True)
def list_products(search: str = "") -> list[Row]:
    """List up to 100 products, or those with `search` in their name."""
    products = Product.objects.filter(name__icontains=search).order_by("id")[:100]
    return [Row(id=p.pk, name=p.name, price=p.price, stock=p.stock) for p in products]


@server.tool(scopes=["shop.add_product"], destructive=False)
def add_product(name: str, price: Decimal) -> int:
    """Add a product with no stock, and return its id. Its name must be new."""
    product = Product(name=name, price=price)
    product.full_clean()
    product.save()
    return int(product.pk)


@server.tool(scopes=["shop.change_product"], destructive=False)
def restock(deliveries: list[Delivery]) -> str:
    """Add to the stock of several products: of all of them, or of none."""
    for delivery in deliveries:
        Product.objects.filter(id=delivery["id"]).update(stock=F("stock") + delivery["quantity"])
        Product.objects.get(id=delivery["id"]).full_clean()
    return "Restocked."


class ProductForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Product
        fields = ["name", "price"]


@server.tool(when=has_perms("shop.add_product"), destructive=False)
def add_products(products: list[ProductForm]) -> list[int]:
    """Add several products, and return their ids."""
    return [form.save().pk for form in products]


endpoint = WSGIApp(server, authenticator=lambda token: identity_for(Token.owner_of(token)))
