spate_folder(live USES engine net)
set_property(SOURCE api.cpp metrics.cpp PROPERTY COMPILE_DEFINITIONS SPATE_VERSION="${PROJECT_VERSION}")
spate_embed_files(live dashboard live/dashboard.h dashboard_file)
