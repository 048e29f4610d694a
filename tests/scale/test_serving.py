from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.builders import a_run


def test_a_304_leaves_the_connection_open_unless_asked_not_to(live):
    live.request("POST", "/api/v1/runs", {"runs": [a_run(workflow="kept-alive")]})
    with closing(HTTPConnection(urlsplit(live.url).netloc)) as connection:

        def ask(**headers):
            key = {"Authorization": f"Bearer {live.keys['agent']}"}
            connection.request("GET", "/api/v1/workflows/kept-alive/playbook", headers=key | headers)
            reply = connection.getresponse()
            reply.read()
            return reply

        unchanged = {"If-None-Match": ask().headers["ETag"]}
        replies = [ask(**unchanged), ask(**unchanged), ask(**unchanged, Connection="close")]
    assert [(reply.status, reply.will_close) for reply in replies] == [(304, False), (304, False), (304, True)]
