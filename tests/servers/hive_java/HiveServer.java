import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Map;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hive.service.cli.CLIService;
import org.apache.hive.service.cli.HiveSQLException;
import org.apache.hive.service.cli.operation.ExecuteStatementOperation;
import org.apache.hive.service.cli.operation.Operation;
import org.apache.hive.service.cli.operation.OperationManager;
import org.apache.hive.service.cli.session.HiveSession;
import org.apache.hive.service.cli.session.SessionManager;
import org.apache.hive.service.server.HiveServer2;

/** Spark's copy of HiveServer2, sending statements to Hive instead of Spark. */
public class HiveServer extends OperationManager {
    @Override
    public ExecuteStatementOperation newExecuteStatementOperation(
            HiveSession session, String sql, Map<String, String> settings, boolean async, long timeout)
            throws HiveSQLException {
        HiveStatement statement = new HiveStatement(session, sql, settings);
        try {
            Method register = OperationManager.class.getDeclaredMethod("addOperation", Operation.class);
            register.setAccessible(true);
            register.invoke(this, statement);
        } catch (ReflectiveOperationException error) {
            throw new HiveSQLException(error);
        }
        return statement;
    }

    public static void main(String[] arguments) throws Exception {
        HiveServer2 server = new HiveServer2();
        server.init(new HiveConf());
        CLIService service = (CLIService) field(HiveServer2.class, "cliService").get(server);
        field(SessionManager.class, "operationManager").set(service.getSessionManager(), new HiveServer());
        server.start();
    }

    private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
        Field field = owner.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
