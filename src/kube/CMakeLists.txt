spate_folder(kube USES validate gateway)
set_property(SOURCE hpa/manifest.cpp jobs/manifests.cpp PROPERTY COMPILE_DEFINITIONS SPATE_VERSION="${PROJECT_VERSION}")
