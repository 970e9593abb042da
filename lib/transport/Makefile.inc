libruntime_la_SOURCES += \
	lib/transport/address.c lib/transport/address.h \
	lib/transport/channel.h \
	lib/transport/client.c lib/transport/client.h \
	lib/transport/endpoint.c lib/transport/endpoint.h \
	lib/transport/instance.c lib/transport/instance.h \
	lib/transport/link.c lib/transport/link.h \
	lib/transport/local.c lib/transport/local.h \
	lib/transport/mailbox.c lib/transport/mailbox.h \
	lib/transport/shm.h \
	lib/transport/shm_client.c \
	lib/transport/shm_server.c \
	lib/transport/udp.c lib/transport/udp.h
