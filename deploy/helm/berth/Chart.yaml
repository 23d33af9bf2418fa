apiVersion: v2
name: berth
description: Servers that each own a GPU and run TensorFlow graphs for remote clients
version: 0.1.0
appVersion: "0.1.0"
# gRPC probes are stable since 1.27.
kubeVersion: ">=1.27.0-0"
