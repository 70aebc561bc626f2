spate_folder(local USES engine net LINKS Threads::Threads)
