import os

from mcp_wsgi import CounterStore, RateLimit, Server, SQLiteCounters, WSGIApp
from mcp_wsgi.testing import Client, HTTPError

counters: CounterStore
if "REDIS_URL" in os.environ:
    import redis

    from mcp_wsgi.contrib.redis import RedisCounters

    counters = RedisCounters(redis.from_url(os.environ["REDIS_URL"], socket_timeout=2))
else:
    counters = SQLiteCounters("counters.sqlite3")

server = Server("mailer", "1.0.0", counters=counters)


@server.tool(rate_limit=RateLimit(1, per=3600))
def send_digest() -> str:
    """Send the daily digest."""
    return "Sent."


app = WSGIApp(server, rate_limit=RateLimit(60, per=60))

if __name__ == "__main__":
    client = Client(app)
    print(client.call_tool("send_digest").text, client.call_tool("send_digest").text, sep="\n")
    try:
        while True:
            client.list_tools()
    except HTTPError as error:
        print(error)
