"""Cameras, their watchers, alarms and the outbox."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "camera_watchers",
        Column("id", Text, primary_key=True),
        Column("until", Double, nullable=False),
        Column("cameras", JSON, nullable=False),
        Column("problems", JSON, nullable=False),
    )
    op.create_table(
        "cameras",
        Column("name", Text, primary_key=True),
        Column("file", Text, nullable=False),
        Column("watcher", Text),
        Column("saved", Double, nullable=False),
        Column("status", Text),
        Column("checkpoint", Text),
    )
    op.create_table(
        "camera_previews",
        Column("camera", Text, ForeignKey("cameras.name", ondelete="CASCADE"), primary_key=True),
        Column("jpeg", LargeBinary, nullable=False),
    )
    op.create_table(
        "camera_alarms",
        Column("id", Text, primary_key=True),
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
    )
    op.create_index("camera_alarms_by_camera", "camera_alarms", ["camera", "id"])
    op.create_index("camera_alarms_by_verdict", "camera_alarms", ["verdict", "id"])
    op.create_index("camera_alarms_by_time", "camera_alarms", ["confirmed"])
    op.create_table(
        "camera_pictures",
        Column("alarm", Text, ForeignKey("camera_alarms.id", ondelete="CASCADE"), primary_key=True),
        Column("moment", Text, primary_key=True),
        Column("time", Double, nullable=False),
        Column("bytes", Integer, nullable=False),
        Column("after_review", Boolean, nullable=False),
        Column("reply", Text),
        Column("jpeg", LargeBinary, nullable=False),
    )
    op.create_table(
        "camera_outbox",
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
    )
    op.create_index("camera_outbox_by_id", "camera_outbox", ["destination", "id"], unique=True)
    op.create_index("camera_outbox_by_subject", "camera_outbox", ["destination", "subject", "number"])
