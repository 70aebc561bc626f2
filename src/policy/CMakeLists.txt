spate_folder(policy USES spec)
