apiVersion: v2
name: watchbill
description: A self-service console for clusters, databases and node pools
version: 0.1.0
kubeVersion: ">=1.29.0-0"
