spate_folder(engine USES policy)
