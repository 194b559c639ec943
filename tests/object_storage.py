"""A real S3 server, SeaweedFS, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import boto3
import botocore.config
from botocore.exceptions import BotoCoreError, ClientError

WEED = shutil.which("weed", path=os.pathsep.join([f"{sys.prefix}/seaweedfs/bin", os.environ["PATH"]]))
BUCKET, KEY, SECRET = "hands", "test-key", "test-secret-3f9a"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def s3_server(folder):
    """The environment in which s3://hands is there, and no client asks anyone else."""
    options = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(options, free_ports(len(options)), strict=True))
    identity = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [WEED, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-master.telemetry=false"]
    command += ["-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=30", "-volume.minFreeSpace=100MiB"]
    command += [
        "-s3",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        "-s3.localSocket=s3.sock",
        "-filer.localSocket=f.sock",
    ]
    endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
    env = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }
    env |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    config = botocore.config.Config(retries={"total_max_attempts": 1}, defaults_mode="legacy")
    client = boto3.Session(KEY, SECRET, region_name="us-east-1").client("s3", endpoint_url=endpoint, config=config)
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [*command, *(f"{k}={v}" for k, v in ports.items())], cwd=folder, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + 90
        while True:
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(BotoCoreError, ClientError):
                client.create_bucket(Bucket=BUCKET)
            with suppress(BotoCoreError, ClientError):
                client.put_object(Bucket=BUCKET, Key="ready", Body=bytes(100_000))
                break
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.3)
        yield env
    finally:
        server.kill()
        server.wait()
