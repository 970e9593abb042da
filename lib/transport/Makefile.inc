lyapinclude_HEADERS += lib/include/lyap/bridge.h
liblyap_la_SOURCES += lib/transport/endpoint.h
