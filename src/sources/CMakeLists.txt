spate_folder(sources USES engine net)
spate_list_definitions(sources types sources/catalog.h SourceCatalog source_catalog sources)
