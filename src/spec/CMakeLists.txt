spate_folder(spec USES base LINKS yaml cctz)
