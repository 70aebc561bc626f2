from support.cases import expect
from support.cloud import shows_none_of


def test_counts_sessions_and_the_requests_that_wait(scene, selenium_grid):
    def pool(**metadata):
        return {"type": "selenium-grid", "metadata": {"url": selenium_grid.url, "platformName": "Linux"} | metadata}

    login = scene.authentication(**selenium_grid.login)
    selenium_grid.open_session()
    selenium_grid.queue(5, browserName="firefox", platformName="linux")
    cases = {
        "running": (pool(browserName="chrome") | login, 1),
        "app": (pool(browserName="firefox") | login, 5),
        "shared": (pool(browserName="firefox", nodeMaxSessions="2") | login, 3),
        "idle": (pool(browserName="safari") | login, 0),
        "refused": (pool(browserName="chrome"), "HTTP 401"),
    }
    expect(scene, cases)
    shows_none_of(scene, selenium_grid.login["password"])
