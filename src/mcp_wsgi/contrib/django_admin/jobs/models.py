"""`admin_models`: the admin's index."""

from ....protocol import JSONObject
from ..browser import Seen
from ..rules import label_of
from .job import Job


def list_models(job: Job) -> JSONObject:
    def read(seen: Seen) -> JSONObject:
        apps = seen.context.get("app_list")
        if apps is None:  # The site has an index of its own.
            apps = job.rules.site.get_app_list(seen.request)
        entries = [entry for app in apps for entry in app["models"] if "model" in entry]
        return {
            "models": [
                _described(job, each) for each in entries if job.rules.is_open(each["model"])
            ]
        }

    return job.browser.open("index", read=read, needs_html=lambda response: False)


def _described(job: Job, entry: JSONObject) -> JSONObject:
    allowed = entry["perms"]
    can = ["view"] if allowed.get("view") or allowed.get("change") else []
    if job.caller_may_write(entry["model"]):
        can += [name for name in ("add", "change", "delete") if allowed.get(name)]
    return {"model": label_of(entry["model"]), "name": str(entry["name"]), "can": can}
