from foundation.features import Feature

FEATURE = Feature(urls=["filmroom.metrics"])
