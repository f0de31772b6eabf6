from django.contrib.auth import get_user_model
from django.core.management import BaseCommand, CommandError

from shop.models import Token


class Command(BaseCommand):
    help = "Print a new token for a user. It cannot be shown again."

    def add_arguments(self, parser):
        parser.add_argument("username")

    def handle(self, username, **options):
        user = get_user_model().objects.filter(username=username).first()
        if user is None:
            raise CommandError(f"There is no user {username}.")
        return Token.issue(user)
