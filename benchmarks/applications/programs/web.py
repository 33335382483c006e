"""A web application answers its first request: Django, REST framework and Celery."""

import celery
import django
from django.conf import settings

contrib = ("admin", "auth", "contenttypes", "messages", "sessions")
settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=[*(f"django.contrib.{name}" for name in contrib), "rest_framework"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
)
django.setup()

from django.test import Client
from django.urls import path
from rest_framework.decorators import api_view
from rest_framework.response import Response

tasks = celery.Celery("web")


@tasks.task
def add(a, b):
    return a + b


@api_view()
def total(request):
    return Response({"sum": add(2, 3)})


urlpatterns = [path("sum", total)]
print(Client().get("/sum").json())
