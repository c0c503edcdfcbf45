from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0009_encrypted_secrets"),
    ]

    operations = [
        migrations.AddField(
            model_name="pool",
            name="selector_labels",
            field=models.JSONField(
                blank=True, help_text="The planner's own on its nodes, as last seen.", null=True
            ),
        ),
    ]
