"""What one small file costs in S3 requests along the chain of warm functions."""

from collections import Counter

import pytest

from cloud.support.files import item, lines

MOST_REQUESTS = {
    "MITMAS": {"convert": 7, "snowpipe": 4},
    # The double guard claims the bytes of each file of a table without a key.
    "KEYLESS": {"convert": 8, "snowpipe": 4},
    "RENAMED": {"convert": 6, "translate": 6, "snowpipe": 4},
    "BOTH": {"convert": 6, "partition": 6, "snowpipe": 4},
}


@pytest.mark.parametrize("table", MOST_REQUESTS)
def test_a_small_file_takes_few_requests(cloud, table):
    """Run with -s to see each request."""
    counts, bounds = [], MOST_REQUESTS[table]
    # A function may be cold, so the least of three is the warm cost.
    for number in range(3):
        requests = cloud.aws.record()
        record = item(str(number), ITDS="x")
        cloud.deployment.land(f"counted/m3/{table}/{number}.json", lines(record))
        cloud.settle()
        sent = [request for request in requests() if request.role and request.service == "s3"]
        counts.append([request for request in sent if not request.key.startswith("config/")])
    least = min(counts, key=len)
    for request in least:
        print(request.role, request.operation, request.key)
    by_function = Counter(request.role.removeprefix("erpipe-dev-") for request in least)
    assert by_function.keys() == bounds.keys()
    assert by_function <= Counter(bounds), by_function
    assert cloud.select(f"SELECT COUNT(*) FROM COUNTED.M3.{table}_CHANGES") == [(3,)]
