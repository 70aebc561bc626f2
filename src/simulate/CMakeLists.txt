spate_folder(simulate USES engine LINKS Threads::Threads)
