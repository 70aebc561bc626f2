spate_folder(local USES validate gateway LINKS Threads::Threads)
