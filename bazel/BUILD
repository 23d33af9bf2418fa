exports_files(["tsan.supp"])
