import http.cookiejar
import json
import re
import urllib.parse
import urllib.request

from tests.builders import a_run
from tests.product import wait_for

# The other features' chapters take minutes together, so they are marked as played.
ONLY_THE_CORE_LOOP = """
from django.conf import settings
from filmroom.demo.state import open_state
from foundation.features import extensions
folder = settings.FILMROOM_HOME / "demo"
state = open_state(folder)
state.played = [chapter.title for chapter in extensions("demo") if chapter.order not in (10, 20)]
state.save(folder)
"""


def printed(product, pattern):
    return wait_for(lambda: re.search(pattern, product.log.read_text()), 240, pattern)


def page_after_signing_in(product):
    username, password = printed(product, r"Username: (\S+)\s+Password: (\S+)").groups()
    cookies = http.cookiejar.CookieJar()
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(cookies))
    token = re.search(r'middlewaretoken" value="(\w+)', browser.open(f"{product.url}/sign-in/").read().decode())[1]
    form = {"username": username, "password": password, "csrfmiddlewaretoken": token}
    return browser.open(f"{product.url}/sign-in/", urllib.parse.urlencode(form).encode()).read().decode()


def test_the_demo_fills_once_and_its_agent_follows_a_visitors_review(new_product):
    product = new_product()
    product.python(ONLY_THE_CORE_LOOP)

    product.start(command="demo")
    printed(product, "The demo is filled")

    assert "Traceback" not in product.log.read_text()
    assert {status for (status,) in product.sql("SELECT status FROM reviews_proposal")} >= {"approved", "rejected"}
    [(runs, simulated, priced)] = product.sql(
        "SELECT SUM(runs), SUM(simulated_runs), SUM(runs_with_cost) FROM trajectories_dailytotals"
    )
    assert runs == simulated == priced == 207

    product.stop()
    product.start(command="demo")
    assert "Sign out" in page_after_signing_in(product)
    pending = product.request("GET", "/api/v1/workflows/refunds/deltas?status=pending")[1]["items"]
    lesson = next(delta for delta in pending if "processing" in delta["title"])
    product.request("POST", f"/api/v1/deltas/{lesson['id']}/approve")
    playbook = product.request("GET", "/api/v1/workflows/refunds/playbook")[1]

    def new_runs():
        return product.sql(f"SELECT cited_bullets FROM trajectories_run WHERE id > {runs}")

    wait_for(lambda: len(new_runs()) == 10, what="a shift")
    [bullet] = [bullet["id"] for bullet in playbook["bullets"] if "processing" in bullet["content"]]
    assert bullet in str(new_runs())
    assert "Filling" not in product.log.read_text()


def test_the_demo_leaves_a_workflow_of_your_own_alone(new_product, tmp_path):
    product = new_product()
    (tmp_path / "own.json").write_text(json.dumps(a_run("own")))
    product.json("import", tmp_path / "own.json", "--workflow", "Refunds")

    product.start(command="demo")

    printed(product, "Nothing is filled, since you have a workflow named refunds")
    assert product.sql("SELECT COUNT(*) FROM trajectories_run") == [(1,)]
