spate_folder(advise USES simulate LINKS Threads::Threads)
