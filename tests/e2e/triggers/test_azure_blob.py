"""The azure-blob trigger, on Azurite."""

import base64

from support.cloud import all_settle, scale, shows_none_of
from support.servers.azurite import ACCOUNT, account_signature


def blobs(container, **metadata):
    usual = {"blobContainerName": container, "connectionFromEnv": "STORAGE", "blobCount": "1"}
    return {"type": "azure-blob", "metadata": usual | metadata}


def test_counts_by_folder_prefix_and_pattern(scene, azurite_blobs):
    name = scene.namespace
    azurite_blobs.put_blobs(
        name, "a.csv", "b.txt", "in ü/c.csv", "in ü/d.json", "in ü/e.txt", "in ü/deep/f.csv", "inbox/g"
    )
    signed = f"BlobEndpoint={azurite_blobs.url}/{ACCOUNT};SharedAccessSignature={account_signature()}"
    wanted = {
        "top": (2, blobs(name)),
        "folder": (3, blobs(name, blobPrefix="in ü")),
        "below": (5, blobs(name, blobPrefix="in", recursive="true")),
        "pattern": (4, blobs(name, globPattern="*.{csv,json}")),
        "signed": (7, blobs(name, recursive="true") | scene.authentication(connection=signed)),
    }
    all_settle(scene, wanted, env=azurite_blobs.env)


def test_a_missing_container_and_a_wrong_key_hold_the_count(scene, azurite_blobs):
    wrong = base64.b64encode(b"not the account's key").decode()
    azurite_blobs.put_blobs(scene.namespace)
    scale(scene, blobs("absent"), "missing", env=azurite_blobs.env)
    scale(scene, blobs(scene.namespace), env=[{"name": "STORAGE", "value": azurite_blobs.connection(wrong)}])
    scene.tells("azure-blob", "does not exist", name="missing")
    scene.tells("403")
    scene.stays((1, 1), lambda: (scene.replicas(), scene.replicas("missing")))
    shows_none_of(scene, wrong)
