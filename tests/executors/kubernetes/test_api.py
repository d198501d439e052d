import pytest
from httpx2 import URL

from fairlog.executors.kubernetes.api import path_of


@pytest.mark.parametrize("name", ["j1-0", "../../other/pods/j1-0", "?watch=true&a=-0", "j1/log#-0", "%2e%2e/j1-0"])
def test_a_name_stays_one_step_of_the_path(name):
    url = URL(f"https://127.0.0.1/{path_of('pods', 'lab', name)}")
    assert (url.query, url.fragment, url.raw_path.count(b"/")) == (b"", "", 6)
    assert url.path == f"/api/v1/namespaces/lab/pods/{name}"
