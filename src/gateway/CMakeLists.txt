spate_folder(gateway USES spec net)
