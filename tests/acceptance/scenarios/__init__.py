"""The scenarios of faults.py. TensorFlow and gRPC read these variables when they are imported."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ["no_grpc_proxy"] = "127.0.0.1"  # noqa: SIM112 (gRPC's spelling)
