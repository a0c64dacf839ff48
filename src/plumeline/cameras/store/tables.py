"""The tables. Their names leave room for MLflow's in the same database. Times are seconds since 1970."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

watchers = Table(
    "camera_watchers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("until", Double, nullable=False),  # by the database's clock
    Column("cameras", JSON, nullable=False),  # the shown source of each that its file names
    Column("problems", JSON, nullable=False),
)

cameras = Table(
    "cameras",
    metadata,
    Column("name", Text, primary_key=True),
    Column("file", Text, nullable=False),
    Column("watcher", Text),
    Column("saved", Double, nullable=False),
    Column("status", Text),
    Column("checkpoint", Text),
)

previews = Table(
    "camera_previews",
    metadata,
    Column("camera", Text, ForeignKey("cameras.name", ondelete="CASCADE"), primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
)

alarms = Table(
    "camera_alarms",
    metadata,
    Column("id", Text, primary_key=True),  # sorts by the time of confirmation
    Column("camera", Text, nullable=False),
    Column("model", JSON, nullable=False),
    Column("image", JSON, nullable=False),
    Column("onset", Double, nullable=False),
    Column("confirmed", Double, nullable=False),
    Column("end", Double, nullable=False),
    Column("closed", Double),
    Column("peak", Double, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("region", JSON, nullable=False),
    Column("pictures", JSON, nullable=False),
    Column("shadow", Boolean, nullable=False),
    Column("beside", Integer),
    Column("twin", Text),
    Column("verdict", Text),
    Column("reviewer", Text),
    Column("reviewed", Double),
    Column("exported", Double),
    Column("split", Text),
    Index("camera_alarms_by_camera", "camera", "id"),
    Index("camera_alarms_by_verdict", "verdict", "id"),
    Index("camera_alarms_by_time", "confirmed"),
)

pictures = Table(
    "camera_pictures",
    metadata,
    Column("alarm", Text, ForeignKey("camera_alarms.id", ondelete="CASCADE"), primary_key=True),
    Column("moment", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("bytes", Integer, nullable=False),
    Column("after_review", Boolean, nullable=False),
    Column("reply", Text),
    Column("jpeg", LargeBinary, nullable=False),
)

outbox = Table(
    "camera_outbox",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("destination", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("due", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Column("picture", LargeBinary),
    Index("camera_outbox_by_id", "destination", "id", unique=True),
    Index("camera_outbox_by_subject", "destination", "subject", "number"),
)
