"""The Kubernetes manifests, read as they are or as kustomize builds them."""

import subprocess

import yaml

from tests.support.commands import program
from tests.support.manual import ROOT


def read(path):
    return list(yaml.safe_load_all((ROOT / path).read_text()))


def build(folder):
    """The objects of a kustomization, by kind and name."""
    text = subprocess.check_output([program("kustomize"), "build", ROOT / folder])
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def strimzi_topics(prefix="beliefstream"):
    """The Strimzi component's topics, as kafka-python's ``create_topics`` takes them."""
    return {
        topic["metadata"]["name"].replace("beliefstream", prefix): {
            "num_partitions": topic["spec"]["partitions"],
            "replication_factor": topic["spec"]["replicas"],
            "configs": {key: str(value) for key, value in topic["spec"]["config"].items()},
        }
        for topic in read("k8s/components/strimzi/topics.yaml")
    }
