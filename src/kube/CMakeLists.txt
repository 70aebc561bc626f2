spate_folder(kube USES engine net)
