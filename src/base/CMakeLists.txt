find_package(Boost 1.81 REQUIRED COMPONENTS json)
spate_folder(base USES fmt::fmt LINKS Boost::json cctz OpenSSL::Crypto)
