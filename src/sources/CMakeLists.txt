spate_folder(sources USES engine net LINKS pugixml re2 ${CMAKE_DL_LIBS} rabbitmq)
spate_list_definitions(sources types sources/catalog.h SourceCatalog source_catalog sources)
