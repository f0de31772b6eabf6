"""django-oscar-api: its URLs, some rows, and jobs for two buyers and a manager."""

from django.apps import apps
from django.urls import include, path

urlpatterns = [
    path("api/", include("oscarapi.urls")),
    path("", include(apps.get_app_config("oscar").urls[0])),
]


def prepare(users):
    def make(model, **fields):
        return apps.get_model(model).objects.create(**fields)

    books = make("catalogue.ProductClass", name="Book", slug="book")
    book = make("catalogue.Product", title="Salt", product_class=books, upc="1")
    stock = {"partner": make("partner.Partner", name="Ours"), "partner_sku": "1", "price": 10}
    make("partner.StockRecord", product=book, num_in_stock=9, **stock)
    make("address.Country", iso_3166_1_a2="NL", name="Netherlands", is_shipping_country=True)
    for name in "ann", "bo":
        make("basket.Basket", owner=users[name])
    product, root = "http://testserver/api/products/1/", "http://testserver/api"
    line = {"product": product, "stockrecord": f"{root}/products/1/stockrecords/1/", "quantity": 1}
    address = {
        "first_name": "A",
        "last_name": "B",
        "line1": "C",
        "line4": "D",
        "postcode": "1234 AB",
    }
    address["country"] = f"{root}/countries/NL/"
    return [
        ("POST", "/api/basket/add-product/", {"url": product, "quantity": 2}),
        ("POST", "/api/basket/add-product/", {"url": product, "quantity": 99}),
        ("POST", "/api/basket/add-voucher/", {"vouchercode": "NONE"}),
        ("POST", "/api/basket/shipping-methods/", address),
        ("POST", "/api/baskets/1/lines/", line | {"basket": f"{root}/baskets/1/"}),
        ("POST", "/api/baskets/2/lines/", line | {"basket": f"{root}/baskets/1/"}),
        ("PATCH", "/api/baskets/1/lines/1/", {"quantity": 3}),
        ("POST", "/api/useraddresses/", address),
        ("POST", "/api/checkout/", {"basket": f"{root}/baskets/1/", "shipping_address": address}),
        ("PATCH", "/api/admin/products/1/", {"title": "Fat"}),
        (
            "POST",
            "/api/admin/products/",
            {"title": "Heat", "slug": "heat", "product_class": "book"},
        ),
        ("POST", "/api/admin/partners/", {"name": "Theirs"}),
        ("POST", "/api/admin/categories/", {"name": "Food", "slug": "food"}),
        ("PATCH", "/api/admin/stockrecords/1/", {"price": "12.50"}),
        ("GET", "/api/products/?structure=standalone", None),
        ("GET", "/api/countries/NL/", None),
        ("DELETE", "/api/admin/partners/2/", None),
    ]
